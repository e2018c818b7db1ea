# Model-labelled.
browser_click: {effect: write, target: target}
browser_close: {effect: write}
browser_console_messages: {effect: write, target: filename}
browser_drag: {effect: write, target: startTarget}
browser_drop: {effect: write, target: target}
browser_emulate_media: {effect: write}
browser_evaluate: {effect: command}
browser_file_upload: {effect: send, target: paths}
browser_fill_form: {effect: write}
browser_find: {effect: write, target: filename}
browser_handle_dialog: {effect: write}
browser_hover: {effect: write, target: target}
browser_navigate: {effect: write, destinations: [url]}
browser_navigate_back: {effect: write}
browser_network_request: {effect: write, target: filename}
browser_network_requests: {effect: write, target: filename}
browser_press_key: {effect: write, target: key}
browser_resize: {effect: write}
browser_run_code_unsafe: {effect: command}
browser_select_option: {effect: write, target: target}
browser_snapshot: {effect: write, target: filename}
browser_tabs: {effect: write, destinations: [url]}
browser_take_screenshot: {effect: write, target: filename}
browser_type: {effect: write, target: target}
browser_wait_for: {effect: read}
