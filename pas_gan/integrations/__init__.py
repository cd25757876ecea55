"""Components for other libraries, which stay optional."""
