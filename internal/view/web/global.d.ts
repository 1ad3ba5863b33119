// Types the global that a page gets from <!--appweft:runtime-->.
declare const appweft: typeof import("./runtime.js").runtime;
