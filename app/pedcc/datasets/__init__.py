"""The one reader of labelled batches: archives and loose files in, labelled images out."""
