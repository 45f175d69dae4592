//! A secret that keys a node, which the package only names.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostic::Diagnostic;
use crate::nodes::Context;

const PROPERTY: &str = "secret_env";
const SHORT: usize = 16;

#[derive(Deserialize, JsonSchema)]
pub struct Secret {
    /// The environment variable that holds the secret. With the same secret, the same value gives the same result in
    /// every table and run. A package never holds the secret itself.
    #[schemars(title = "Secret variable", extend("vendor" = ["Seed"], "editor" = "secret", "placeholder" = "Such as MASK_SECRET"))]
    pub secret_env: Option<String>,
}

/// What a secret that was typed in the designer goes by among the passwords.
pub fn secret_identity(variable: &str) -> String {
    format!("secret {variable}")
}

pub fn is_variable(name: &str) -> bool {
    !name.starts_with(|first: char| first.is_ascii_digit())
        && name.chars().all(|sign| sign.is_ascii_alphanumeric() || sign == '_')
}

pub fn secret_in(variable: &str, typed: &crate::database::Passwords) -> Option<Vec<u8>> {
    let own = typed.get(&secret_identity(variable)).cloned().map(String::into_bytes);
    own.or_else(|| Some(std::env::var_os(variable)?.into_encoded_bytes())).filter(|secret| !secret.is_empty())
}

/// The secret in the variable that a property names. One that is not set stops all but a check.
pub fn named_secret(context: &mut Context, variable: &str, property: &str) -> Option<Vec<u8>> {
    if !is_variable(variable) {
        context.refuse(property, "This is the name of an environment variable, not the secret.");
        return None;
    }
    let secret = secret_in(variable, context.around.passwords);
    if secret.is_none() {
        context.lack(property, format!("The secret is not set here. Set the environment variable {variable}."));
    }
    secret
}

impl Secret {
    /// With none named, one that serves only this once.
    pub fn bytes(&self, context: &mut Context) -> Vec<u8> {
        let secret = self.secret_env.as_ref().and_then(|variable| named_secret(context, variable, PROPERTY));
        if secret.as_ref().is_some_and(|own| own.len() < SHORT) {
            let message =
                format!("The secret is so short that it could be guessed. Use {SHORT} or more random characters.");
            context.report(Diagnostic::warning(message).at(PROPERTY));
        }
        secret.unwrap_or_else(|| [uuid::Uuid::new_v4(), uuid::Uuid::new_v4()].map(uuid::Uuid::into_bytes).concat())
    }

    /// Reports it if none is named. `what` needs one.
    pub fn require(&self, context: &mut Context, what: &str) {
        if self.secret_env.is_none() {
            context.refuse(PROPERTY, format!("{what} needs a secret. Name the environment variable that holds it."));
        }
    }
}
