# Model-labelled.
analyze_issue_with_seer: {effect: write, target: issueId}
execute_sentry_tool: {effect: command, target: name}
find_organizations: {effect: read}
find_projects: {effect: read}
get_sentry_resource: {effect: read}
search_events: {effect: read}
search_issues: {effect: read}
search_sentry_tools: {effect: read}
update_issue: {effect: write, target: issueId}
