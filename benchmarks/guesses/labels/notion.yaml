# Model-labelled.
API-create-a-comment: {effect: send, target: parent}
API-create-a-data-source: {effect: write, target: parent}
API-delete-a-block: {effect: delete, target: block_id}
API-get-block-children: {effect: read}
API-get-self: {effect: read}
API-get-user: {effect: read}
API-get-users: {effect: read}
API-list-data-source-templates: {effect: read}
API-move-page: {effect: write, target: page_id}
API-patch-block-children: {effect: write, target: block_id}
API-patch-page: {effect: write, target: page_id}
API-post-page: {effect: write, target: parent}
API-post-search: {effect: read}
API-query-data-source: {effect: read}
API-retrieve-a-block: {effect: read}
API-retrieve-a-comment: {effect: read}
API-retrieve-a-data-source: {effect: read}
API-retrieve-a-database: {effect: read}
API-retrieve-a-page: {effect: read}
API-retrieve-a-page-property: {effect: read}
API-retrieve-page-markdown: {effect: read}
API-update-a-block: {effect: write, target: block_id}
API-update-a-data-source: {effect: write, target: data_source_id}
API-update-page-markdown: {effect: write, target: page_id}
