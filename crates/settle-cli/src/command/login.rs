//! `settle login` and `settle logout`

use settle_install::{Account, CliConfig, LoginMethod, TokenPage, TokenStore};
use settle_syntax::{Diagnostic, Diagnostics};
use tokio::task::block_in_place;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::LoginCommand;
use crate::style::{BOLD, GREEN, paint};

pub async fn run(context: &Context, command: &LoginCommand) -> CommandResult {
    let (LoginCommand::Login { host } | LoginCommand::Logout { host }) = command;
    let settings = CliConfig::from_environment(&context.root.install_folders())?;
    let account = Account::new(&settings, host, &context.root.stop)?;
    context.report(Diagnostics::from_iter(account.warnings()));
    match command {
        LoginCommand::Login { .. } => log_in(context, &account).await?,
        LoginCommand::Logout { .. } => log_out(context, &account)?,
    }
    Ok(Exit::Success)
}

async fn log_in(context: &Context, account: &Account<'_>) -> Result<(), Diagnostic> {
    if !context.flags.input {
        return Err(Diagnostic::error("`login` has to ask questions, and input is turned off")
            .help("put a token in `TF_TOKEN_<host>`, or in a `credentials` block of the CLI configuration"));
    }
    let method = block_in_place(|| account.method())?;
    get_consent(context, account).await?;
    let token = match method {
        LoginMethod::CodeGrant(grant) => {
            let grant = grant.begin()?;
            show_page(context, "Log in", grant.address.as_str());
            context.terminal.print("Waiting for the host to send the browser back...\n");
            block_in_place(|| account.complete(grant))?
        }
        LoginMethod::TokenPage(page) => typed_token(context, account, &page).await?,
    };
    block_in_place(|| account.store.store(&account.host, &token))?;
    let success = paint(GREEN.bold(), format_args!("Logged in to {}.", account.host));
    context.terminal.print(&format!("\n{success} The token is in {}.\n", account.store));
    Ok(())
}

async fn get_consent(context: &Context, Account { host, store, .. }: &Account<'_>) -> Result<(), Diagnostic> {
    let form = if matches!(store, TokenStore::File(_)) { ", as plain text," } else { "" };
    context
        .terminal
        .print(&format!("settle will get a token for {host} with your browser, and keep it{form} in {store}.\n"));
    let question = format!("{}\n  Only 'yes' will be accepted to confirm.", paint(BOLD, "Do you want to proceed?"));
    let answer = context.ask(&question, false).await;
    context.check_not_interrupted()?;
    match answer.is_some_and(|answer| answer.trim().eq_ignore_ascii_case("yes")) {
        true => Ok(()),
        false => Err(Diagnostic::error("the login was cancelled").help("answer `yes` to go on")),
    }
}

async fn typed_token(context: &Context, account: &Account<'_>, page: &TokenPage) -> Result<String, Diagnostic> {
    show_page(context, "Create a token", page.address.as_str());
    let answer = context.ask(&paint(BOLD, format_args!("Token for {}:", account.host)), true).await;
    context.check_not_interrupted()?;
    let token = answer.unwrap_or_default().trim().to_owned();
    let user = block_in_place(|| account.user_of(page, &token))?;
    context.terminal.print(&format!("The token is that of {user}.\n"));
    Ok(token)
}

/// The address is always printed, so a browser that does not start is no failure.
fn show_page(context: &Context, task: &str, address: &str) {
    context
        .terminal
        .print(&format!("{task} on this page. If no browser opens it, open it yourself:\n\n  {address}\n\n"));
    let address = address.to_owned();
    // Some launchers last as long as the browser does.
    let _ = std::thread::Builder::new().spawn(move || open::that(address));
}

fn log_out(context: &Context, Account { host, store, .. }: &Account) -> Result<(), Diagnostic> {
    context.terminal.print(&match block_in_place(|| store.forget(host))? {
        true => format!("Removed the token for {host} from {store}. It stays valid until you revoke it at the host.\n"),
        false => format!("No token is kept for {host}.\n"),
    });
    Ok(())
}
