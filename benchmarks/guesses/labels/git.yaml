# Model-labelled.
git_add: {effect: write, target: repo_path}
git_branch: {effect: read}
git_checkout: {effect: write, target: repo_path}
git_commit: {effect: write, target: repo_path}
git_create_branch: {effect: write, target: repo_path}
git_diff: {effect: read}
git_diff_staged: {effect: read}
git_diff_unstaged: {effect: read}
git_log: {effect: read}
git_reset: {effect: write, target: repo_path}
git_show: {effect: read}
git_status: {effect: read}
