"""Result objects and output formats. Nothing in this package changes a prediction."""
