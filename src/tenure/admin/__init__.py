"""The admin site. A handler parses, calls `app`, and names a template."""
