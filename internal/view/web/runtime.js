// What a user's own page finds in the global appweft.

import { callTool, canCall, connect, host, openApp, openLink, request, resultText, sendMessage, updateContext } from "./bridge.js";
import { h, patch } from "./dom.js";
import { empty, mount, redraw, refresh, show } from "./shell.js";
import { badge, fieldList, inline, textOf } from "./values.js";

export const runtime = {
  connect, host, request, canCall, callTool, resultText, sendMessage, updateContext, openLink, openApp,
  mount, show, redraw, refresh, empty,
  h, patch,
  textOf, inline, badge, fieldList,
};

Object.assign(globalThis, { appweft: runtime });
