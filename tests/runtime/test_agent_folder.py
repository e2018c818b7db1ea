"""An agent's folder may be closed to whoever reads the store, as another user's home is."""

import os

from tenure.core.agent.declaration import Declaration
from tenure.runtime.agent_folder import has_files
from tenure.runtime.file_stamps import edited_since, stamped_file


def test_a_folder_that_cannot_be_read_has_no_files_and_shows_no_edit(tmp_path, monkeypatch):
    declared = Declaration(name="clerk", instructions="Sell ink.")
    (file := tmp_path / "shop.py").write_text("PRICE = 1")
    check = stamped_file(file)
    file.write_text("PRICE = 20")
    assert has_files(declared, tmp_path) and edited_since(check, tmp_path)

    def denied(path, **_):  # no mode of a folder keeps out root, who may run this
        raise PermissionError(13, "Permission denied", path)

    with monkeypatch.context() as closed:
        closed.setattr(os, "stat", denied)
        found = has_files(declared, tmp_path), edited_since(check, tmp_path)
    assert found == (False, {})
