"""The parts of a labelled data set as labelling tools save them: folders, lists, masks, shapes."""
