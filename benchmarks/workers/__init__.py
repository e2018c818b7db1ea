"""Workers: how much sooner four finish than one, and what random kills cost."""
