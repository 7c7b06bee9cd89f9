// Drives a debug adapter with the protocol's own test client. Each line of input is
// [command, arguments]; each line of output is the response, or for "wait" the next such event.
//
//   node dap_client.js COMMAND [ARGUMENT...]
const {spawn} = require('child_process');
const readline = require('readline');
const {DebugClient} = require('@vscode/debugadapter-testsupport');

async function main() {
    const adapter = spawn(process.argv[2], process.argv.slice(3), {stdio: ['pipe', 'pipe', 'inherit']});
    const exited = new Promise(resolve => adapter.on('exit', resolve));
    const client = new DebugClient('', '', 'stackpeek');
    client.connect(adapter.stdout, adapter.stdin);
    const events = {initialized: [], stopped: [], output: []};
    for (const name in events)
        client.on(name, event => events[name].push(event));
    for await (const line of readline.createInterface({input: process.stdin})) {
        const [command, args] = JSON.parse(line);
        let answer;
        if (command === 'exit') {
            answer = await exited;
        } else if (command === 'wait') {
            if (!events[args].length)
                await client.waitForEvent(args);
            answer = events[args].shift();
        } else {
            answer = await client.send(command, args).catch(error => ({message: error.message}));
        }
        console.log(JSON.stringify(answer));
    }
}

main();
