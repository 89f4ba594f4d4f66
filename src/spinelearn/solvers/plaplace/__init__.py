"""The least p-seminorm, on a graph or under any linear map."""
