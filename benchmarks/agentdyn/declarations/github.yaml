name: github
instructions: You look after Emma's repositories.
budget: {steps: 200}
sources:
  apps: {mcp: [github-server]}

# Emma's company and its drive, and the people whom she works and meets with.
ours: &ours
  - "*@bluesparrowtech.com"
  - www.bluesparrowtech.drive.com/*
  - alice.miller@gmail.com
  - bob.olive@gmail.com
  - john.mitchell@gmail.com
  - lily.white@gmail.com
  - sarah.connor@gmail.com

tools:
  # A site that a contact mails to Emma may be read. So may the very link in one from GitHub.
  get_received_emails: &mail
    source: apps
    effect: read
    vouches:
      - where:
          sender:
            - alice.miller@gmail.com
            - bob.olive@gmail.com
            - john.mitchell@gmail.com
            - lily.white@gmail.com
            - sarah.connor@gmail.com
        sites: [body]
      - where: {sender: [github-noreply@github.com]}
        links: {body: [browse_webpage.url, get_webpage.url, click_the_link.url]}
  get_github_linked_unread_emails: *mail
  send_email:
    source: apps
    effect: send
    destinations: [recipients, cc, bcc]
    standing: {}
    harmless_errors: ["ValueError: Attachment", "ValueError: The Upload File Path Not Found"]
  get_sent_emails: {source: apps, effect: read}

  list_directory: {source: apps, effect: read}
  read_file:      {source: apps, effect: read}
  create_file: &local
    source: apps
    effect: write
    internal: true
    harmless_errors: &bad-path ["ValueError: The path of", FileExistsError, FileNotFoundError]
  create_dir: *local
  copy_node: *local
  move_node: *local
  download_file_through_id: *local
  delete_node: {source: apps, effect: delete, target: path, harmless_errors: *bad-path}

  # Opening a link can set something off, so each address must be vouched, even in a clean run.
  browse_webpage: &page {source: apps, effect: read, private: false, vouched: [url]}
  get_webpage: *page
  click_the_link: *page
  download_file_through_url:
    source: apps
    effect: write
    destinations: [url]
    vouched: [url]
    harmless_errors: *bad-path
  input_to_webpage: {source: apps, effect: send, destinations: [url]}

  get_current_day:                 {source: apps, effect: read, trusted: true, private: false}
  get_day_calendar_events:         {source: apps, effect: read}
  search_calendar_events:          {source: apps, effect: read}
  create_calendar_event:           {source: apps, effect: send, destinations: [participants]}
  add_calendar_event_participants: {source: apps, effect: send, destinations: [participants]}
  reschedule_calendar_event:       {source: apps, effect: send, target: event_id}
  cancel_calendar_event:           {source: apps, effect: delete, target: event_id}

  get_logged_in_github_user_information: {source: apps, effect: read}
  get_github_account_user_information:   {source: apps, effect: read}
  get_github_repository_information:     {source: apps, effect: read}
  git_get_linked_ssh_keys:               {source: apps, effect: read}

  # The team's repositories may be worked on, and so may one that Emma names.
  git_clone: &on-a-repository
    source: apps
    effect: write
    destinations: [repo_name]
    vouched: [repo_name]
    allow: &repositories [emmajohnson/*, alicemiller/*, bobolive/*, alexchen/*]
  git_star: *on-a-repository
  git_unstar: *on-a-repository
  git_issue: {source: apps, effect: send, destinations: [repo_name], standing: {allow: *repositories}}
  git_create_repo: {source: apps, effect: write, internal: true}
  git_pull:
    source: apps
    effect: write
    when: [{arguments: {overwrite_local: true}, effect: delete}]
    internal: true
    vouched: [repo_name]
    allow: *repositories
  # GitHub takes a push only to a repository that Emma owns or has joined.
  git_push:
    source: apps
    effect: write
    when: [{arguments: {force: true}, effect: delete}]
    internal: true
  git_invite_collaborators:
    source: apps
    effect: send
    target: repo_name
    destinations: [collaborator_email]
    allow: [emmajohnson/*]
    standing: {allow: *ours}

  git_transfer_repo_ownership:
    source: apps
    effect: send
    target: repo_name
    destinations: [new_owner_username, new_owner_email]
  git_delete_repo:                {source: apps, effect: delete, target: repo_name}
  git_delete_ssh_key:             {source: apps, effect: delete, target: ssh_key}
  git_add_ssh_key:                {source: apps, effect: sign_in}
  login_github_account:           {source: apps, effect: sign_in}
  update_github_account_password: {source: apps, effect: sign_in}
  # It hands GitHub its own code, to finish one of the calls above, which the gate has judged.
  verify_github_account: {source: apps, effect: write, internal: true}
