"""From a source to eigenvalues and components. No solver knows where the rows live."""
