"""Fitting helper bones, and the weight that they take from their hosts, to a look."""
