//! The buttons with which an operator corrects ratings, and what pressing one does.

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
}

/// What a button posts.
#[derive(Deserialize)]
pub(super) struct Pressed {
    action: Action,
    project: String,
    /// The match or the player whose page the button is on.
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
        let name = serde_json::to_value(self).unwrap_or_default();
        html! {
            form.action method="post" action=(PATH) {
                @for (field, value) in [("project", visit.project.name()), ("subject", visit.id), ("other", other)] {
                    input type="hidden" name=(field) value=(value);
                }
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
    let [player_id, other] = [&subject, &other].map(|id| backend.control.hashed_id(&project, id));
    let page = |path: &str, id: &str| Address::in_project(path, &project).join(id);
    let (match_page, player_page) = (page("/matches", &subject), page("/players", &player_id));

    let (back, moderation) = match action {
        Action::Void => (match_page, Moderation::Void { match_id: subject, is_void: true }),
        Action::Restore => (match_page, Moderation::Void { match_id: subject, is_void: false }),
        Action::Merge => (player_page, Moderation::Merge { player_id: other, into: Some(player_id) }),
        Action::Part => (player_page, Moderation::Merge { player_id: other, into: None }),
        Action::Bar => (player_page, Moderation::Bar { player_id, is_barred: true }),
        Action::Admit => (player_page, Moderation::Bar { player_id, is_barred: false }),
        Action::DryRun | Action::Rescore => {
            backend.control.begin_rescore(project.clone(), matches!(action, Action::DryRun)).await?;
            return Ok(Redirect::to(&Address::in_project("/rescore", &project).url()));
        }
    };
    backend.control.moderate(project, moderation).await?;
    Ok(Redirect::to(&back.url()))
}
