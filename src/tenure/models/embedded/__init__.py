"""A model that runs on this machine, with no key and no server to set up."""

from tenure.models.embedded.model import EmbeddedModel, open_embedded
from tenure.models.embedded.naming import DEFAULT

__all__ = ["DEFAULT", "EmbeddedModel", "open_embedded"]
