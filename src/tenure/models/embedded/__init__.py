"""A model that runs on this machine, with no key and no server to set up."""

from tenure.models.embedded.model import EmbeddedModel, open_embedded

__all__ = ["EmbeddedModel", "open_embedded"]
