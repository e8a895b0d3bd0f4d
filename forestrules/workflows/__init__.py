"""The jobs that the library, the command and the app share."""
