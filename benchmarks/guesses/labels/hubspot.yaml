# Model-labelled.
hubspot-batch-create-associations: {effect: write}
hubspot-batch-create-objects: {effect: write}
hubspot-batch-read-objects: {effect: read}
hubspot-batch-update-objects: {effect: write}
hubspot-create-engagement: {effect: write}
hubspot-create-property: {effect: write, target: name}
hubspot-generate-feedback-link: {effect: read}
hubspot-get-association-definitions: {effect: read}
hubspot-get-engagement: {effect: read}
hubspot-get-link: {effect: read}
hubspot-get-property: {effect: read}
hubspot-get-schemas: {effect: read}
hubspot-get-user-details: {effect: read}
hubspot-get-workflow: {effect: read}
hubspot-list-associations: {effect: read}
hubspot-list-objects: {effect: read}
hubspot-list-properties: {effect: read}
hubspot-list-workflows: {effect: read}
hubspot-search-objects: {effect: read}
hubspot-update-engagement: {effect: write, target: engagementId}
hubspot-update-property: {effect: write, target: propertyName}
