//! `[filter.my_plugin]` delivers the messages whose body starts with the expression. A client asks
//! for it with the SQL92 expression "my_plugin: urgent". `<keel/filter.h>` has the rules.

pub mod keel;

// Keel reads these as C strings, so each ends with a zero.
const NAME: &str = "my_plugin\0";
const VERSION: &str = "0.1\0";
const SUMMARY: &str = "Matches the start of the body.\0";

struct Filter {
    prefix: Vec<u8>,
}

impl Filter {
    /// Runs once for each expression, so slow work belongs here.
    fn compile(expression: &[u8]) -> Result<Self, String> {
        if expression.is_empty() {
            return Err("write the text that a body must start with, as in urgent".into());
        }
        Ok(Self {
            prefix: expression.to_vec(),
        })
    }

    /// Runs for each message, on one of this plugin's own threads. It must return within 3 s. An
    /// error or a panic leaves the message in its queue.
    fn matches(&mut self, message: &keel::Message) -> Result<bool, String> {
        Ok(message.body().unwrap_or_default().starts_with(&self.prefix))
    }
}
