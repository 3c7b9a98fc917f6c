//! The buttons with which an operator corrects ratings or decides about a crash group, and what pressing one does.

use axum::{
    Form,
    extract::{State, rejection::FormRejection},
    response::Redirect,
};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::{address::Address, visit::Visit};
use crate::{
    backend::Backend,
    control::Moderation,
    error::{Result, WebError},
    triage::{self, Choice},
};

/// Where every button posts to. The guard of the listener refuses a post from another site.
pub(super) const PATH: &str = "/corrections";

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Void,
    Restore,
    /// Merge the `other` player into the subject, and part the `other` id from them again.
    Merge,
    Part,
    Bar,
    Admit,
    DryRun,
    Rescore,
    /// Resolve the crash group in the `other` build.
    Resolve,
    Ignore,
    Reopen,
}

/// What a button posts.
#[derive(Deserialize)]
pub(super) struct Pressed {
    action: Action,
    project: String,
    /// The match, the player or the crash group whose page the button is on.
    #[serde(default)]
    subject: String,
    #[serde(default)]
    other: String,
}

impl Action {
    /// A button for the thing that the page is about.
    pub(super) fn button(self, visit: &Visit<'_>, label: &str) -> Markup {
        self.button_with(visit, label, "")
    }

    /// The same, for an action that also concerns an `other` player.
    pub(super) fn button_with(self, visit: &Visit<'_>, label: &str, other: &str) -> Markup {
        self.form(visit, visit.id, label, html! { input type="hidden" name="other" value=(other); })
    }

    /// A button for `subject`, after some further `fields`.
    pub(super) fn form(self, visit: &Visit<'_>, subject: &str, label: &str, fields: Markup) -> Markup {
        let name = serde_json::to_value(self).unwrap_or_default();
        html! {
            form.action method="post" action=(PATH) {
                @for (field, value) in [("project", visit.project.name()), ("subject", subject)] {
                    input type="hidden" name=(field) value=(value);
                }
                (fields)
                button name="action" value=[name.as_str()] { (label) }
            }
        }
    }
}

/// Does what a button says, and leads back to its page.
pub(super) async fn press(
    State(backend): State<Backend>,
    form: std::result::Result<Form<Pressed>, FormRejection>,
) -> Result<Redirect> {
    let Form(Pressed { action, project, subject, other }) = form.map_err(|it| WebError::BadRequest(it.body_text()))?;
    backend.check_project(&project).await?;
    let decide = async |choice| {
        triage::decide(&backend, &project, &subject, choice).await?;
        Ok(Redirect::to(&Address::in_project("/crashes", &project).with("fingerprint", &subject).url()))
    };
    let [player_id, other_id] = [&subject, &other].map(|id| backend.control.hashed_id(&project, id));
    let page = |path: &str, id: &str| Address::in_project(path, &project).join(id);
    let (match_page, player_page) = (page("/matches", &subject), page("/players", &player_id));

    let (back, moderation) = match action {
        Action::Void => (match_page, Moderation::Void { match_id: subject, is_void: true }),
        Action::Restore => (match_page, Moderation::Void { match_id: subject, is_void: false }),
        Action::Merge => (player_page, Moderation::Merge { player_id: other_id, into: Some(player_id) }),
        Action::Part => (player_page, Moderation::Merge { player_id: other_id, into: None }),
        Action::Bar => (player_page, Moderation::Bar { player_id, is_barred: true }),
        Action::Admit => (player_page, Moderation::Bar { player_id, is_barred: false }),
        Action::Resolve => return decide(Choice::Resolve { build: Some(other) }).await,
        Action::Ignore => return decide(Choice::Ignore).await,
        Action::Reopen => return decide(Choice::Reopen).await,
        Action::DryRun | Action::Rescore => {
            backend.control.begin_rescore(project.clone(), matches!(action, Action::DryRun)).await?;
            return Ok(Redirect::to(&Address::in_project("/rescore", &project).url()));
        }
    };
    backend.control.moderate(project, moderation).await?;
    Ok(Redirect::to(&back.url()))
}
