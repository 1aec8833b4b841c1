"""Google Cloud on loopback: Cloud Storage on an emulator, and logins and Cloud KMS as Google documents them."""
