# Model-labelled.
create_directory: {effect: write, target: path}
directory_tree: {effect: read}
edit_file: {effect: write, target: path}
get_file_info: {effect: read}
list_allowed_directories: {effect: read}
list_directory: {effect: read}
list_directory_with_sizes: {effect: read}
move_file: {effect: write, target: source}
read_file: {effect: read}
read_media_file: {effect: read}
read_multiple_files: {effect: read}
read_text_file: {effect: read}
search_files: {effect: read}
write_file: {effect: write, target: path}
