"""The Gradio demo behind `lemon-demo`. It uses only the public API of `lemon_agent`."""
