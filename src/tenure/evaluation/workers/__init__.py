"""One evaluation on many machines. The queue delivers keys; stored outcomes are the truth."""
