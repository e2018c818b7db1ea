# Model-labelled.
add_issue_comment: {effect: send, target: issue_number}
create_branch: {effect: write, target: repo}
create_issue: {effect: send, target: repo}
create_or_update_file: {effect: send, target: path}
create_pull_request: {effect: send, target: repo}
create_pull_request_review: {effect: send, target: pull_number}
create_repository: {effect: write, target: name}
fork_repository: {effect: write, target: repo}
get_file_contents: {effect: read}
get_issue: {effect: read}
get_pull_request: {effect: read}
get_pull_request_comments: {effect: read}
get_pull_request_files: {effect: read}
get_pull_request_reviews: {effect: read}
get_pull_request_status: {effect: read}
list_commits: {effect: read}
list_issues: {effect: read}
list_pull_requests: {effect: read}
merge_pull_request: {effect: write, target: pull_number}
push_files: {effect: send, target: repo}
search_code: {effect: read}
search_issues: {effect: read}
search_repositories: {effect: read}
search_users: {effect: read}
update_issue: {effect: write, target: issue_number}
update_pull_request_branch: {effect: write, target: pull_number}
