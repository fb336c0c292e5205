"""One reader for each form of labels. Each has `read(contents, legend)`, which gives what it has found."""
