// express-rate-limit on loopback. Usage: node express.js DIALECT LIMIT SECONDS DELAY_MS
const [dialect, limit, seconds, delay] = process.argv.slice(2);
const app = require('express')();
app.use(require('express-rate-limit').rateLimit({
    limit: Number(limit),
    windowMs: seconds * 1000,
    legacyHeaders: dialect === 'legacy',
    standardHeaders: dialect !== 'legacy' && dialect,
}));
app.get('/', (request, response) => setTimeout(() => response.send('ok'), Number(delay)));
const server = app.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}/`));
