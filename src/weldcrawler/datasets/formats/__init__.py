"""One reader for each label format. All but the masks' give an `Annotation`."""
