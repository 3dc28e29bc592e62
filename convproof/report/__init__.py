"""Tables, figures and documents. This layer reads results and trains nothing."""
