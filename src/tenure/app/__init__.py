"""The use cases, which every interface calls: one module for each noun."""
