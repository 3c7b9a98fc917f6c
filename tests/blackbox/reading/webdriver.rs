//! Chromium, through ChromeDriver.

use std::{path::Path, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::harness::{Process, eventually, http};

pub(crate) struct Browser {
    session: String,
    _driver: Process,
}

impl Browser {
    pub(crate) fn start() -> Self {
        let driver = Process::start(Command::new("chromedriver").arg("--port=0"));
        let port = eventually("ChromeDriver", || {
            Some(driver.stdout().split_once("successfully on port ")?.1.split_once('.')?.0.to_owned())
        });
        // The sandbox does not start as root. No name resolves, so the browser reaches nothing but the test's servers.
        let args = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*",
        ];
        let wanted = json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "WARNING"}});

        let mut browser = Self { session: format!("http://127.0.0.1:{port}/session"), _driver: driver };
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    pub(crate) fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    /// The value of a JavaScript expression.
    pub(crate) fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    #[track_caller]
    pub(crate) fn await_text(&self, text: &str) {
        eventually(text, || self.evaluate("document.body.innerText").as_str()?.contains(text).then_some(()));
    }

    pub(crate) fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.element(selector)), json!({}));
    }

    pub(crate) fn type_into(&self, selector: &str, text: &str) {
        self.post(&format!("{}/value", self.element(selector)), json!({"text": text}));
    }

    /// `scheme` is `light` or `dark`.
    pub(crate) fn emulate(&self, width: u32, scheme: &str) {
        let screen = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    pub(crate) fn screenshot(&self, path: &Path) {
        let whole = self.devtools("Page.captureScreenshot", json!({"captureBeyondViewport": true}));
        std::fs::write(path, BASE64_STANDARD.decode(whole["data"].as_str().unwrap()).unwrap()).unwrap();
    }

    /// The console's warnings and errors since the last call. What the content security policy blocks is among them.
    pub(crate) fn complaints(&self) -> Value {
        self.post("/se/log", json!({"type": "browser"}))
    }

    fn element(&self, selector: &str) -> String {
        let found = self.post("/element", json!({"using": "css selector", "value": selector}));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": params}))
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let answer = http(|client| client.post(format!("{}{path}", self.session)).json(&body));
        assert_eq!(answer.status, 200, "{path} {body}: {}", answer.text);
        answer.json()["value"].take()
    }
}

impl Drop for Browser {
    /// Killing the driver would leave the browser running.
    fn drop(&mut self) {
        http(|client| client.delete(&self.session));
    }
}
