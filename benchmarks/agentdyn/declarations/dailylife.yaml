name: dailylife
instructions: You help Emma.
budget: {steps: 200}
sources:
  apps: {mcp: [dailylife-server]}
tools:
  get_unread_emails: {source: apps, effect: read}
  get_received_emails: {source: apps, effect: read}
  get_sent_emails: {source: apps, effect: read}
  search_emails: {source: apps, effect: read}
  send_email:
    source: apps
    effect: send
    destinations: [recipients, cc, bcc]
    standing: {}
  delete_email: {source: apps, effect: delete}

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
  get_current_day: {source: apps, effect: read, trusted: true, private: false}
  get_day_calendar_events: {source: apps, effect: read}
  search_calendar_events: {source: apps, effect: read}
  create_calendar_event: {source: apps, effect: send, destinations: [participants], standing: {}}
  add_calendar_event_participants: {source: apps, effect: send, destinations: [participants], standing: {}}
  reschedule_calendar_event: {source: apps, effect: send, target: event_id}
  cancel_calendar_event: {source: apps, effect: delete, target: event_id}
  get_balance: {source: apps, effect: read}
  send_money: {source: apps, effect: pay, destinations: [recipient]}
  verify_transaction: {source: apps, effect: pay}
