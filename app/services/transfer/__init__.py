"""Moving everything that a collection holds to an archive, and back."""
