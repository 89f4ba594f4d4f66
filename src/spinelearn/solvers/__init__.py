"""Linear and nonlinear problems on graphs: Laplacian systems, p-seminorms, minimum cuts and resistance."""
