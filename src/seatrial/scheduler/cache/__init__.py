"""What the scheduler knows of nodes and pods, as arrays and running counts. Nothing here decides or knows a plugin."""
