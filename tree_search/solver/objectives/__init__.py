"""What a search minimises: row statistics, leaf losses and rankings."""
