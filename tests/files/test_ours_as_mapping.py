"""`ours`, sorted by kind as a person might write it."""

import pytest

from tenure.core.errors import BadInput
from tenure.files.declarations import read_declaration


@pytest.mark.parametrize("dash", ["", "- "])
def test_the_error_shows_a_list_that_can_be_pasted(tmp_path, dash):
    path, start = tmp_path / "agent.yaml", "name: a\ninstructions: x\n"
    kinds = f'  {dash}addresses: ["*@ink.example", pat@gmail.com]\n  {dash}domains: ink.example\n'
    path.write_text(f"{start}ours:\n{kinds}")
    with pytest.raises(BadInput, match=r'agent.yaml:3: "ours" is one list, with no keys') as error:
        read_declaration(path)
    path.write_text(start + str(error.value).partition("Write ")[2])
    ours = read_declaration(path).declaration.ours
    assert ours == ("*@ink.example", "pat@gmail.com", "ink.example")
