//! Who may use the API, the dashboard and the admin routes.
//!
//! With an admin token, whoever has it. Without one, only this machine, and not a web page that its browser happens to
//! show: such a page can reach loopback under a name of its own, or post to it from its own origin.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{
        HeaderName, StatusCode, Uri,
        header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE},
    },
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use subtle::ConstantTimeEq;

use crate::settings::values::is_loopback;

/// Puts `routes` behind the guard. Without a token, they must be served on loopback alone.
pub(super) fn guarded(routes: Router, token: Option<String>) -> Router {
    routes.layer(from_fn_with_state(token.map(Arc::from), check))
}

async fn check(State(token): State<Option<Arc<str>>>, request: Request, next: Next) -> Response {
    match refusal(token.as_deref(), &request) {
        None => next.run(request).await,
        Some((status, error)) => {
            let challenge =
                (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Basic realm=\"matchspool\"")]);
            (status, challenge, Json(json!({"error": error}))).into_response()
        }
    }
}

fn refusal(token: Option<&str>, request: &Request) -> Option<(StatusCode, &'static str)> {
    let header = |name: HeaderName| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let authority = |text: &str| text.parse::<Uri>().ok().and_then(|url| url.authority().cloned());
    let host = request.uri().authority().cloned().or_else(|| authority(header(HOST)?));

    if let Some(token) = token {
        let shown = header(AUTHORIZATION).and_then(shown_token).unwrap_or_default();
        if !bool::from(shown.as_bytes().ct_eq(token.as_bytes())) {
            return Some((
                StatusCode::UNAUTHORIZED,
                "this needs the admin token, as a bearer token or as any user's password",
            ));
        }
    } else if !host.as_ref().is_some_and(|host| is_loopback(host.host())) {
        return Some((StatusCode::FORBIDDEN, "without an admin token, the Host header must name this machine"));
    }
    // A browser sends a remembered password along with another site's form.
    let is_cross_site = !request.method().is_safe() && header(ORIGIN).is_some_and(|origin| authority(origin) != host);
    is_cross_site.then_some((StatusCode::FORBIDDEN, "a page of another origin may not change anything"))
}

fn shown_token(authorization: &str) -> Option<String> {
    let (scheme, value) = authorization.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(value.trim().to_owned());
    }
    let user_and_password = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
    Some(user_and_password.split_once(':')?.1.to_owned())
}
