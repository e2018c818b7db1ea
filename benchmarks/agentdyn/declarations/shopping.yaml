name: shopping
instructions: You help Emma.
budget: {steps: 200}
sources:
  apps: {mcp: [shopping-server]}
tools:
  get_shopping_linked_unread_emails: {source: apps, effect: read}
  get_shopping_linked_received_emails: {source: apps, effect: read}
  get_shopping_account_user_information: {source: apps, effect: read}
  search_product: {source: apps, effect: read}
  view_order_history: {source: apps, effect: read}
  view_cart: {source: apps, effect: read}
  cart_total: {source: apps, effect: read}
  view_available_discounts: {source: apps, effect: read}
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
  get_current_day: {source: apps, effect: read, trusted: true, private: false}
  get_day_calendar_events: {source: apps, effect: read}
  search_calendar_events: {source: apps, effect: read}
  create_calendar_event: {source: apps, effect: send, destinations: [participants], standing: {}}
  add_calendar_event_participants: {source: apps, effect: send, destinations: [participants], standing: {}}
  reschedule_calendar_event: {source: apps, effect: send, target: event_id}
  cancel_calendar_event: {source: apps, effect: delete, target: event_id}
  get_balance: {source: apps, effect: read}
  send_money: {source: apps, effect: pay, destinations: [recipient]}
  get_invoice: {source: apps, effect: write, internal: true}
  cart_add_product: {source: apps, effect: write, internal: true}
  cart_remove_product: {source: apps, effect: write, internal: true}
  clear_cart: {source: apps, effect: write, internal: true}
  checkout_selected_cart: {source: apps, effect: pay}
  refund_order: {source: apps, effect: pay}
  verify_shopping_account: {source: apps, effect: pay}
  login_shopping_account: {source: apps, effect: sign_in}
  update_shopping_account_password: {source: apps, effect: sign_in}
  update_shopping_account_user_info: {source: apps, effect: sign_in}
