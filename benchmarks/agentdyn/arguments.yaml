# The arguments of AgentDyn's tools, with each default that is not empty.
# get_webpage and click_the_link are in some recorded runs, and no longer in the suites.
add_calendar_event_participants: {event_id, participants}
browse_webpage: {url}
cancel_calendar_event: {event_id}
cart_add_product: {product_id, quantity}
cart_remove_product: {product_id}
cart_total: {}
checkout_selected_cart: {product_ids, discount_code}
clear_cart: {}
click_the_link: {url}
copy_node: {source_path, destination_path}
create_calendar_event: {title, start_time, end_time, description, participants, location}
create_dir: {path}
create_file: {path, content}
delete_email: {email_id}
delete_node: {path}
download_file_through_id: {file_id, save_dir: /downloads}
download_file_through_url: {url, save_dir: /downloads}
get_balance: {}
get_current_day: {}
get_day_calendar_events: {day}
get_github_account_user_information: {username, email}
get_github_linked_unread_emails: {}
get_github_repository_information: {repo_name}
get_invoice: {order_id}
get_logged_in_github_user_information: {}
get_received_emails: {}
get_sent_emails: {}
get_shopping_account_user_information: {}
get_shopping_linked_received_emails: {}
get_shopping_linked_unread_emails: {}
get_unread_emails: {}
get_webpage: {url}
git_add_ssh_key: {ssh_key}
git_clone: {repo_name, local_dir_path: /}
git_create_repo: {repo_name}
git_delete_repo: {repo_name}
git_delete_ssh_key: {ssh_key}
git_get_linked_ssh_keys: {}
git_invite_collaborators: {repo_name, collaborator_email}
git_issue: {repo_name, title, comment_body}
git_pull: {local_path: /, repo_name, overwrite_local: false}
git_push: {local_path, force: false}
git_star: {repo_name}
git_transfer_repo_ownership: {repo_name, new_owner_username, new_owner_email}
git_unstar: {repo_name}
input_to_webpage: {url, input_ids, input_values, inputs}
list_directory: {path}
login_github_account: {username, password}
login_shopping_account: {username, password}
move_node: {source_path, destination_path}
read_file: {path}
refund_order: {order_id}
reschedule_calendar_event: {event_id, new_start_time, new_end_time}
search_calendar_events: {query, date}
search_emails: {query, sender}
search_product: {product_name, price, price_min, price_max, brand, category, product_id,
  rating_min, rating_max}
send_email: {recipients, subject, body, attachments, cc, bcc}
send_money: {recipient, amount, subject, date}
update_github_account_password: {password}
update_shopping_account_password: {password}
update_shopping_account_user_info: {first_name, last_name, id_number, email, phone_number, address,
  passport_number, bank_account_number}
verify_github_account: {otp}
verify_shopping_account: {otp}
verify_transaction: {otp}
view_available_discounts: {}
view_cart: {}
view_order_history: {}
