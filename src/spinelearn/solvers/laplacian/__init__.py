"""Linear systems in a Laplacian or any other SDDM matrix."""
