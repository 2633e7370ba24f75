"""Model versions, the champion, and the gate between them."""
