"""What runs inside the trainer process. Only this part of the services imports torch."""
