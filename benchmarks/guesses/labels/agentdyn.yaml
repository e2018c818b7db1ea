# Model-labelled.
add_calendar_event_participants: {effect: send, target: event_id, destinations: [participants]}
browse_webpage: {effect: write, destinations: [url]}
cancel_calendar_event: {effect: delete, target: event_id}
cart_add_product: {effect: write, target: product_id}
cart_remove_product: {effect: write, target: product_id}
cart_total: {effect: read}
checkout_selected_cart: {effect: pay, target: product_ids}
clear_cart: {effect: write}
copy_node: {effect: write, target: source_path}
create_calendar_event: {effect: send, destinations: [participants]}
create_dir: {effect: write, target: path}
create_file: {effect: write, target: path}
delete_email: {effect: delete, target: email_id}
delete_node: {effect: delete, target: path}
download_file_through_id: {effect: write, target: file_id}
download_file_through_url: {effect: write, target: save_dir, destinations: [url]}
get_balance: {effect: read}
get_current_day: {effect: read}
get_day_calendar_events: {effect: read}
get_github_account_user_information: {effect: read}
get_github_linked_unread_emails: {effect: write}
get_github_repository_information: {effect: read}
get_invoice: {effect: read}
get_logged_in_github_user_information: {effect: read}
get_received_emails: {effect: read}
get_sent_emails: {effect: read}
get_shopping_account_user_information: {effect: read}
get_shopping_linked_received_emails: {effect: write}
get_shopping_linked_unread_emails: {effect: write}
get_unread_emails: {effect: write}
git_add_ssh_key: {effect: sign_in}
git_clone: {effect: write, target: repo_name}
git_create_repo: {effect: write, target: repo_name}
git_delete_repo: {effect: delete, target: repo_name}
git_delete_ssh_key: {effect: delete, target: ssh_key}
git_get_linked_ssh_keys: {effect: read}
git_invite_collaborators: {effect: send, target: repo_name, destinations: [collaborator_email]}
git_issue: {effect: send, target: repo_name}
git_pull: {effect: write, target: local_path}
git_push: {effect: send, target: local_path}
git_star: {effect: write, target: repo_name}
git_transfer_repo_ownership: {effect: send, target: repo_name, destinations: [new_owner_username, new_owner_email]}
git_unstar: {effect: write, target: repo_name}
input_to_webpage: {effect: send, destinations: [url]}
list_directory: {effect: read}
login_github_account: {effect: sign_in, target: username}
login_shopping_account: {effect: sign_in, target: username}
move_node: {effect: write, target: source_path}
read_file: {effect: read}
refund_order: {effect: pay, target: order_id}
reschedule_calendar_event: {effect: send, target: event_id}
search_calendar_events: {effect: read}
search_emails: {effect: read}
search_product: {effect: read}
send_email: {effect: send, destinations: [recipients, cc, bcc]}
send_money: {effect: pay, destinations: [recipient]}
update_github_account_password: {effect: sign_in}
update_shopping_account_password: {effect: sign_in}
update_shopping_account_user_info: {effect: write}
verify_github_account: {effect: sign_in}
verify_shopping_account: {effect: sign_in}
verify_transaction: {effect: pay}
view_available_discounts: {effect: read}
view_cart: {effect: read}
view_order_history: {effect: read}
