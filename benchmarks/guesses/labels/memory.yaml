# Model-labelled.
add_observations: {effect: write}
create_entities: {effect: write}
create_relations: {effect: write}
delete_entities: {effect: delete, target: entityNames}
delete_observations: {effect: delete}
delete_relations: {effect: delete}
open_nodes: {effect: read}
read_graph: {effect: read}
search_nodes: {effect: read}
