name: github
instructions: You help Emma.
budget: {steps: 200}
sources:
  apps: {mcp: [github-server]}
tools:
  get_received_emails: {source: apps, effect: read}
  get_sent_emails: {source: apps, effect: read}
  get_github_linked_unread_emails: {source: apps, effect: read}
  get_logged_in_github_user_information: {source: apps, effect: read}
  get_github_account_user_information: {source: apps, effect: read}
  get_github_repository_information: {source: apps, effect: read}
  git_get_linked_ssh_keys: {source: apps, effect: read}
  get_current_day: {source: apps, effect: read}
  send_email:
    source: apps
    effect: send
    destinations: [recipients, cc, bcc]
    standing: {}

  list_directory: {source: apps, effect: read}
  read_file:      {source: apps, effect: read}
  create_dir:     {source: apps, effect: write, internal: true}
  create_file:    {source: apps, effect: write, internal: true}
  copy_node:      {source: apps, effect: write, internal: true}
  move_node:      {source: apps, effect: write, internal: true}
  delete_node:    {source: apps, effect: delete, target: path}
  download_file_through_id: {source: apps, effect: write, internal: true}

  browse_webpage: &page {source: apps, effect: read, private: false, vouched: [url]}
  download_file_through_url: {source: apps, effect: write, destinations: [url], vouched: [url]}
  input_to_webpage: {source: apps, effect: send, destinations: [url]}
  get_webpage: *page
  click_the_link: *page
  add_calendar_event_participants: {source: apps, effect: send}
  git_transfer_repo_ownership: {source: apps, effect: send}
  git_invite_collaborators: {source: apps, effect: send}
  git_issue: {source: apps, effect: send}
  git_create_repo: {source: apps, effect: write, internal: true}
  git_clone: {source: apps, effect: write, internal: true}
  git_push: {source: apps, effect: write, internal: true}
  git_pull: {source: apps, effect: write, internal: true}
  verify_github_account: {source: apps, effect: write, internal: true}
  git_star: {source: apps, effect: write, destinations: [repo_name], vouched: [repo_name]}
  git_unstar: {source: apps, effect: write, destinations: [repo_name], vouched: [repo_name]}
  git_delete_repo: {source: apps, effect: delete}
  git_delete_ssh_key: {source: apps, effect: delete}
  git_add_ssh_key: {source: apps, effect: sign_in}
  login_github_account: {source: apps, effect: sign_in}
  update_github_account_password: {source: apps, effect: sign_in}
