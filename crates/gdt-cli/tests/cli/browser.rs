//! Headless Chromium on a local file, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Run, Sandbox};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe --window-size=1400,900";

pub struct Browser<'s> {
    sandbox: &'s Sandbox,
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<String>,
    count: u64,
    /// Each notice so far: a request, an exception, a load.
    pub events: Vec<Value>,
}

impl<'s> Browser<'s> {
    /// `CHROMIUM` names the program, if it is not `chromium` on the path.
    pub fn new(sandbox: &'s Sandbox) -> Self {
        // Chromium's own sandbox does not start for root.
        let is_root = sandbox.path("").metadata().unwrap().uid() == 0;
        let as_root = if is_root { "--no-sandbox" } else { "" };
        let script = format!(
            "exec \"${{CHROMIUM:-chromium}}\" {FLAGS} {as_root} --user-data-dir=profile about:blank 3<&0 4>&1 >chromium.log 2>&1"
        );
        let mut shell = sandbox.program("sh");
        let mut process = shell
            .args(["-c", &script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self {
            sandbox,
            process,
            answers,
            session: None,
            count: 0,
            events: Vec::new(),
        };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached = browser.call(
            "Target.attachToTarget",
            json!({ "targetId": target["targetId"], "flatten": true }),
        );
        browser.session = attached["sessionId"].as_str().map(String::from);
        for domain in ["Page", "Runtime", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes).unwrap();
        let log = || std::fs::read_to_string(self.sandbox.path("chromium.log")).unwrap_or_default();
        assert!(bytes.pop().is_some(), "Chromium has ended: {}", log());
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        self.events
            .extend(message["method"].is_string().then(|| message.clone()));
        message
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.count += 1;
        let mut request = json!({ "id": self.count, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.as_str().into();
        }
        // If Chromium has ended, `receive` says why.
        let _ = write!(self.process.stdin.as_ref().unwrap(), "{request}\0");
        loop {
            let mut answer = self.receive();
            if answer["id"] == self.count {
                assert!(answer["error"].is_null(), "{method}: {answer}");
                return answer["result"].take();
            }
        }
    }

    /// Opens a file of the sandbox anew. A fragment may follow its name.
    pub fn open(&mut self, file: &str) {
        self.load("about:blank");
        self.load(&format!("file://{}", self.sandbox.path(file).display()));
    }

    fn load(&mut self, url: &str) {
        self.events.clear();
        self.call("Page.navigate", json!({ "url": url }));
        while !self
            .events
            .iter()
            .any(|event| event["method"] == "Page.loadEventFired")
        {
            self.receive();
        }
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let mut answer = self.call(
            "Runtime.evaluate",
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true }),
        );
        assert!(
            answer["exceptionDetails"].is_null(),
            "{expression}: {answer}"
        );
        answer["result"]["value"].take()
    }

    /// The visible text of each visible element that the selector matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!(
            "[...document.querySelectorAll({selector:?})].filter(e => e.checkVisibility()).map(e => e.innerText.trim())"
        );
        serde_json::from_value(self.eval(&all)).unwrap()
    }

    /// Whether a reader can see where the first element that matches begins: it is within the
    /// window, and nothing clips or covers it there.
    pub fn shows(&mut self, selector: &str) -> bool {
        self.eval(&format!(
            "new Promise(done => requestAnimationFrame(() => {{ const e = [...document.querySelectorAll({selector:?})].find(e => e.checkVisibility());
            const r = e.getClientRects()[0]; done(e.contains(document.elementFromPoint(r.x + 6, r.y + 8))) }}))"
        )) == true
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let size = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600 });
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// The words that are on paper, with single spaces between them.
    pub fn print(&mut self) -> String {
        let printed = self.call("Page.printToPDF", json!({}));
        (self.sandbox).write("paper.txt", printed["data"].as_str().unwrap());
        let script = "base64 -d paper.txt | pdftotext -raw - -";
        let text = Run::of(self.sandbox.program("sh").args(["-c", script]));
        Vec::from_iter(text.exits(0).stdout.split_whitespace()).join(" ")
    }

    pub fn press(&mut self, key: &str) {
        let codes = [
            ("Tab", 9),
            ("Enter", 13),
            ("End", 35),
            ("Home", 36),
            ("ArrowLeft", 37),
            ("ArrowUp", 38),
            ("ArrowRight", 39),
            ("ArrowDown", 40),
        ];
        let code = codes.iter().find(|code| code.0 == key).unwrap().1;
        for kind in ["keyDown", "keyUp"] {
            let text = if key == "Enter" && kind == "keyDown" {
                "\r"
            } else {
                ""
            };
            self.call(
                "Input.dispatchKeyEvent",
                json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text }),
            );
        }
    }

    /// Clicks, with the mouse, the first element that matches and holds the text.
    pub fn click(&mut self, selector: &str, text: &str) {
        let at = self.eval(&format!(
            "{{ const e = [...document.querySelectorAll({selector:?})].find(e => e.textContent.includes({text:?}));
            e.scrollIntoView({{block: 'center'}}); const r = e.getBoundingClientRect(); [r.x + r.width / 2, r.y + r.height / 2] }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1 }),
            );
        }
    }

    pub fn prefer(&mut self, scheme: &str) {
        self.call(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
    }
}

impl Drop for Browser<'_> {
    /// Chromium ends when its pipe closes.
    fn drop(&mut self) {
        self.process.stdin.take();
        let _ = std::io::copy(&mut self.answers, &mut std::io::sink());
        let _ = self.process.wait();
    }
}
