//! `login` and `logout`. The comments here are the help texts.

use clap::Subcommand;

/// Terraform's. OpenTofu has none.
const USUAL_HOST: &str = "app.terraform.io";

#[derive(Subcommand)]
pub enum LoginCommand {
    /// Get a token from a registry's host, and keep it for later commands
    Login {
        #[arg(default_value = USUAL_HOST)]
        host: String,
    },
    /// Forget the token that was kept for a host
    Logout {
        #[arg(default_value = USUAL_HOST)]
        host: String,
    },
}
